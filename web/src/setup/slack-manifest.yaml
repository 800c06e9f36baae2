display_information:
  name: Errand
features:
  bot_user:
    display_name: errand
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot: ["channels:history", "channels:read", "chat:write", "files:read", "files:write", "groups:history",
      "groups:read", "im:history", "im:read", "im:write", "mpim:history", "mpim:read", "users:read"]
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events: [message.channels, message.groups, message.im, message.mpim]
