"""gRPC servicers and interceptors. They only translate."""
