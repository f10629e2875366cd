# For `dagster dev -w workspace.yaml`. `phonoscope ui` writes its own copy into the study.
telemetry:
  enabled: false
nux:
  enabled: false
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator
