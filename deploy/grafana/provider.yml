apiVersion: 1
providers:
  - {name: Biomux, folder: Biomux, type: file, options: {path: /etc/biomux/dashboards}}
