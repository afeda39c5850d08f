# A language that Whisper knows badly or not at all, from minutes to hours of speech, and any text.
#
#   whisper-adapt train recipe=low_resource                                   on synthetic Vietnamese
#   whisper-adapt train recipe=low_resource data.path=FOLDER data.language=yo corrector.text=text.txt
#
# Give augment.noise=FOLDER, with recordings of where it will be used, if you have any.

data:
  stand_in: auto

synth:
  phrases: phrases/low_resource.yaml
  clips: {train: 160, validation: 24, test: 40}
  voices:
    train: [espeak:m1, espeak:m2, espeak:m3, espeak:m5, espeak:m7, espeak:f1, espeak:f2, espeak:f3]
    validation: [espeak:m6, espeak:f5]
    test: [espeak:m4, espeak:f4]

train:
  epochs: 6
  lr: 6e-4

augment:
  snr: [5, 20]
  pitch: [-1.65, 1.65]  # semitones: 10%

corrector:
  mode: ngram
