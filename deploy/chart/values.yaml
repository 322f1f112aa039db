# repair, or observe: say what would be done and touch nothing.
mode: repair

defaultRules:
  # Install default-node-repairer, which holds the mode, the limits and the
  # built-in rules. Turn this off to keep that resource in your own manifests.
  enabled: true
