# Cockpit and radio speech, in English and German.
#
#   accelerate launch train/lora.py recipe=cockpit                    on a synthetic corpus
#   accelerate launch train/lora.py recipe=cockpit data.path=FOLDER   on your recordings

vocabulary: vocabularies/cockpit.csv

data:
  language: [de, en]

synth:
  phrases: phrases/cockpit.yaml
  sentences_a_term: {train: 2, validation: 0, test: 0}
  without_term: 0
  rate: [1.0, 1.7]

train:
  encoder_kept: 0.6

augment:
  snr: [5, 25]
  chance:
    noise: 0.6
    radio: 0.7

eval:
  normalizer: aviation
