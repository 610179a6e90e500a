"""Run by the peer's own Python: DeepFace's gRPC servicer on loopback. Arguments: PORT WORKERS."""

import importlib
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

if __name__ == "__main__":
    peer = importlib.import_module("deepface.api.src.grpc_server")
    variables = peer.Variables()
    server = grpc.server(ThreadPoolExecutor(int(sys.argv[2])))
    servicer = peer.DeepFaceServicer(variables, peer.Container(variables))
    peer.deepface_pb2_grpc.add_DeepFaceServiceServicer_to_server(servicer, server)
    server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
    server.start()
    server.wait_for_termination()
