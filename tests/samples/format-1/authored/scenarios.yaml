format: 1
command: echo Hello
scenarios:
  - name: It greets
    steps:
      - expect: Hello
