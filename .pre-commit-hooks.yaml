- id: selective-check
  name: selective check
  description: Fail if the models have left selective.lock.
  entry: selective check
  language: python
  # A model's file can have any name, and the check is of the whole project.
  always_run: true
  pass_filenames: false
