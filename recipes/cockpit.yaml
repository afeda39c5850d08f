# Cockpit and radio speech, in English and German.
#
#   accelerate launch train/lora.py recipe=cockpit                    on a synthetic corpus
#   accelerate launch train/lora.py recipe=cockpit data.path=FOLDER   on your recordings

data:
  language: [de, en]

synth:
  phrases: phrases/cockpit.yaml
  voices:
    train: [
      piper:en_US-john-medium, piper:en_US-ljspeech-medium,
      espeak:m1, espeak:m2, espeak:m3, espeak:m5, espeak:m7, espeak:m8, espeak:f1, espeak:f2, espeak:f3,
      espeak:klatt, espeak:klatt3, espeak:adam, espeak:Andy, espeak:Annie, espeak:benjamin, espeak:david,
      espeak:edward, espeak:Gene, espeak:iven, espeak:Lee, espeak:linda, espeak:max, espeak:Michael,
      espeak:paul, espeak:rob, espeak:steph,
    ]
    validation: [espeak:m6, espeak:f5, espeak:Denis, espeak:quincy]
    test: [
      piper:en_GB-cori-high,
      espeak:m4, espeak:f4, espeak:Alex, espeak:belinda, espeak:boris, espeak:norbert, espeak:travis,
    ]

augment:
  snr: [5, 25]
  chance:
    noise: 0.6
    radio: 0.3

eval:
  normalizer: aviation
