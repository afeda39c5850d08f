# Commands with several slots, spoken in noise, from text alone: a vocabulary with a slot column, and a grammar.
#
#   whisper-adapt train recipe=commands                                                    orders to a warehouse's crane
#   whisper-adapt train recipe=commands vocabulary=terms.csv synth.phrases=grammar.yaml    your commands
#
# Give augment.noise=FOLDER, with recordings of the site's noise, if you have any.

vocabulary: vocabularies/commands.csv

synth:
  phrases: phrases/commands.yaml
  sentences_a_term: {train: 2, validation: 0, test: 0}
  clips: {train: 1200}

train:
  lr: 4e-4
  encoder_kept: 0.6

windows:
  packed: 0.04

augment:
  snr: [-5, 15]
  chance: {noise: 0.85}

corrector:
  mode: command

eval:
  snr: [0]
