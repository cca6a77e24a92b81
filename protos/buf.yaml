version: v2
lint:
  use: [STANDARD]
  # Methods that take or give the same fields share one message.
  except: [RPC_REQUEST_STANDARD_NAME, RPC_RESPONSE_STANDARD_NAME, RPC_REQUEST_RESPONSE_UNIQUE]
