# The test adds listen, data, token, node and database.
retention: 0s
agents:
  bot: {kind: command, dir: agent, command: [sh, -c], prompt: argument, repeatable: true}
