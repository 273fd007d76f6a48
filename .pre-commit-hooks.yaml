- id: autoupdate-validate
  name: autoupdate validate
  description: Finds the snapshot settings that would fail in the next run.
  entry: autoupdate validate
  language: python
  pass_filenames: false
  always_run: true
