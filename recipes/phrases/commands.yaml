# A grammar of orders to a warehouse's crane. It is model-written, and cockpit.yaml explains the form.
# {action}, {load}, {place} and {speed} are slots of the vocabulary.

sentences:
  order:
    en:
      - "{opening} {action} the {load} {pace}"
      - "{opening} {action} the {load} {towards} {place} {pace}"
      - "{opening} {action} it {towards} {place} {pace}"
      - "{place}, {action} the {load} {pace}"
      - "{speed}, {action} the {load} {towards} {place}"

slots:
  opening: ["", "", please, now, "crane,", can you, "okay,"]
  towards: [to, at, over, next to]
  pace: ["", "{speed}"]
