# repair, or observe: say what would be done and touch nothing.
mode: repair

defaultRules:
  # Install default-node-repairer, which holds the mode, the limits and the
  # built-in rules. To keep that resource in your own manifests, turn this off:
  # Helm 4 refuses to upgrade over rules that kubectl has changed.
  enabled: true
