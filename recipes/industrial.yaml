# Terms that are spoken in loud noise, from text alone: Whisper is tuned on synthetic speech, and paired with a corrector.
#
#   whisper-adapt train recipe=industrial                                          defects of car bodies, in two languages
#   whisper-adapt train recipe=industrial vocabulary=terms.txt data.language=en    your terms
#
# Give augment.noise=FOLDER, with recordings of the site's noise, if you have any.

vocabulary: vocabularies/industrial.csv

synth:
  carriers: phrases/industrial.yaml
  sentences_a_term: {validation: 12, test: 20}
  clips: {train: 1600}

# A tuned decoder learns to expect terms, and then writes them wherever noise hides the speech.
train:
  parts: encoder
  epochs: 5
  lr: 8e-4
  encoder_kept: 0.7
  validation_clips: 240

# Among so many clips, a small share keeps the model good on long audio.
windows:
  packed: 0.04

augment:
  snr: [-10, 8]
  chance: {noise: 0.85}

corrector:
  mode: term
  examples: 1600

eval:
  snr: [5, -5]
