# The Slack app. At https://api.slack.com/apps choose "Create New App", then "From a manifest".
# A manifest cannot make the app-level token: add one with the scope connections:write under
# "Basic Information". Then install the app and invite it to the channel.
#
# Give each cluster its own app and command name. Slack hands a click to any one of an app's
# sockets, and a command to the app that was installed last.
display_information:
  name: noderepair
  description: Diagnoses sick Kubernetes nodes, repairs what is safe, and asks before anything disruptive.
features:
  bot_user:
    display_name: noderepair
  app_home:
    home_tab_enabled: true # the fleet's status, and the asks that wait for the reader
    messages_tab_enabled: true # where the rest of a long private answer arrives, as a file
    messages_tab_read_only_enabled: true
  slash_commands:
    - command: /noderepair
      description: Ask about the cluster's nodes and repairs
      usage_hint: status [NODE] | why NODE | heal NODE OPERATION | pause | help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - commands # answer /noderepair
      - app_mentions:read # answer @noderepair, since commands do not work in threads
      - chat:write # post cards and thread replies, and keep the cards current
      - files:write # send full logs, and the rest of a long answer
      - im:write # send such a file to the one person who asked for it
      - channels:read # check at start-up that the channel exists and the bot is in it
      - groups:read # the same, for a private channel
      - channels:history # find its own post after a crash or a lost reply, so as not to post twice
      - groups:history # the same, for a private channel
      - users:read # check that whoever approves is a person of this workspace whose account is open
      - usergroups:read # check who is in a user group that is named as approvers
settings:
  socket_mode_enabled: true # the bot dials out, so the cluster needs no ingress
  interactivity:
    is_enabled: true # buttons and modals
  event_subscriptions:
    bot_events:
      - app_mention
      - app_home_opened
  token_rotation_enabled: false
  org_deploy_enabled: false
