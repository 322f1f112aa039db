# The least that installs a bot.
slack: {channel: C0123ABCD, botToken: xoxb-SECRET-1, appToken: xapp-SECRET-2}
nodeRepairer: {accessKey: SECRET-3, accessSecret: SECRET-4}
persistence: {storageClass: disks}
