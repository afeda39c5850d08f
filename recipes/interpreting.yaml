# Disfluent, accented and specialized English, transcribed verbatim: full fine-tuning in five folds, then their mean.
#
#   whisper-adapt crossval recipe=interpreting                    on synthetic talks
#   whisper-adapt crossval recipe=interpreting data.path=FOLDER   on your recordings and their transcripts
#
# The folds are stratified by a `domain` column, if there is one.

data:
  language: en

synth:
  phrases: phrases/interpreting.yaml
  sentences_a_clip: 7
  clips: {train: 20, validation: 2, test: 8}
  voices:
    train: [piper:en_US-john-medium, piper:en_US-ljspeech-medium, espeak:m1, espeak:m3, espeak:f2]
    validation: [espeak:m2]
    test: [piper:en_GB-cori-high, espeak:m4]

train:
  method: full
  schedule: cosine

# SpecAugment and changes of speed alone.
augment:
  chance: {noise: 0, pitch: 0, gain: 0, radio: 0, reverb: 0}

eval:
  normalizer: none
