apiVersion: v2
name: noderepair
description: Works out why a node is sick, repairs what is safe to repair, and asks in Slack about the rest.
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/noderepair/noderepair
keywords: [nodes, repair, chatops, slack]
