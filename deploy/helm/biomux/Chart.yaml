apiVersion: v2
name: biomux
description: Stateless Biomux replicas, and Triton. PostgreSQL and Redis are yours to provide.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
