version: v2
lint:
  use: [STANDARD]
  # Calls answer with the resource itself where there is nothing to add to it.
  except: [RPC_RESPONSE_STANDARD_NAME, RPC_REQUEST_RESPONSE_UNIQUE]
