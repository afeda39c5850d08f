"""What fits in one of Whisper's windows."""

WINDOW_SECONDS = 30
MAX_TOKENS = 448  # the decoder's positions
PRINTABLE_TOKENS = MAX_TOKENS // 2  # what CTranslate2 generates in one window
FRAMING_TOKENS = 5  # around a transcript, at most: start, language, task and two timestamps
MAX_LABEL_TOKENS = MAX_TOKENS - FRAMING_TOKENS
