"""What every other package stands on: audio, features, tables, files and the user-facing error."""
