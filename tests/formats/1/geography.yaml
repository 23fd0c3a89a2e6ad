name: geography
tasks: [capitals.yaml]
