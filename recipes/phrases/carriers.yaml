# Sentences that suit a term of any domain. They are model-written; industrial.yaml explains the form.
# `any` serves the languages that are not listed.

any:
  slots:
    n: ["2", "3", "4", "5", "6", "7", "8", "9", "10", "12", "15", "20", "30", "40", "100"]
  train: ["{term}", "{term}, {n}", "{word} {term}", "{term} {word} {word}", "{word} {word} {term} {word}"]
  validation: ["{n}, {term}", "{word} {term} {word}"]
  test: ["{n}, {term}, {n}", "{word} {word} {term}"]

en:
  slots:
    who: [I, we, they, you]
    verb: [checked, found, mentioned, need, asked about, heard about, looked at, wrote down, forgot, wanted, changed]
    when: [today, yesterday, this morning, last week, right now, again, before lunch, at the end, first, twice]
    n: [two, three, four, five, six, seven, eight, nine, ten, twenty]
  train:
    - "{term}"
    - "{who} {verb} the {term} {when}"
    - "{when} {who} {verb} {a_term}"
    - "{term}, please"
    - "what about the {term}?"
    - "the {term} is on the {word} list"
    - "{term} number {n}"
    - "there is {a_term} with the {word}"
    - "can you say {term} once more?"
    - "it was {term} and not {word}"
    - "please {word} your {term} {when}"
    - "{term} has been {word} for {n} days"
    - "if it is {term}, let me know"
    - "{word} {term} {word}"
    - "{word} and {word} for {term}"
  validation:
    - "nobody {verb} that {term}"
    - "is this {term} or {word}?"
    - "{term} comes after the {word}"
  test:
    - "my colleague {verb} our {term} {when}"
    - "let us talk about {term}"
    - "{term} will take {n} minutes"
    - "why does the {word} say {term}?"
    - "put {term} under {word}"

de:
  slots:
    wann: [heute, gestern, morgen, jetzt, später, zuerst, noch einmal, am Ende]
    getan: [geprüft, gefunden, erwähnt, notiert, vergessen, geändert, gesehen, bestellt]
    n: [zwei, drei, vier, fünf, sechs, sieben, acht, neun, zehn, zwanzig]
  train:
    - "{term}"
    - "wir haben {wann} {a_term} {getan}"
    - "{term}, bitte"
    - "was ist mit {term}?"
    - "{term} steht auf der Liste"
    - "{term} Nummer {n}"
    - "hier gibt es {a_term} und {word}"
    - "sag {wann} {term}"
    - "es war {term} und nicht {word}"
    - "{term} wurde seit {n} Tagen nicht {getan}"
    - "{word} {term} {word}"
  validation: ["niemand hat {term} {getan}", "ist das {term} oder {word}?", "{term} kommt {wann}"]
  test: ["meine Kollegin hat {term} {getan}", "reden wir {wann} über {term}", "{term} dauert {n} Minuten"]

it:
  slots:
    quando: [oggi, ieri, domani, adesso, più tardi, prima, di nuovo, alla fine]
    fatto: [controllato, trovato, citato, scritto, dimenticato, cambiato, visto, scelto]
    n: [due, tre, quattro, cinque, sei, sette, otto, nove, dieci, venti]
  train:
    - "{term}"
    - "{quando} abbiamo {fatto} {a_term}"
    - "{term}, per favore"
    - "che ne dici di {term}?"
    - "{term} è nella lista"
    - "{term} numero {n}"
    - "qui c'è {a_term} con {word}"
    - "puoi dire {term} {quando}?"
    - "era {term} e non {word}"
    - "{term} non è stato {fatto} da {n} giorni"
    - "{word} {term} {word}"
  validation: ["nessuno ha {fatto} {term}", "questo è {term} oppure {word}?", "{term} arriva {quando}"]
  test: ["la mia collega ha {fatto} {term}", "parliamo {quando} di {term}", "{term} richiede {n} minuti"]
