"""An HTTP server that answers as OpenAI's transcription API does."""
