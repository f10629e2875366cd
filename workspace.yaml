# dagster dev -w workspace.yaml
# The study is $PHONOSCOPE_STUDY, or else the one that `make demo` writes.
load_from:
  - python_module:
      module_name: phonoscope.dagster_project.workspace
      location_name: phonoscope
