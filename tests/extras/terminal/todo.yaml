# For a project that has todo_app.py at its root.
command: python todo_app.py
source: todo_app.py
size: 50x10
scenarios:
  - name: Add an item
    steps:
      - expect: "Todo: 2 left"
      - keys: a
      - type: Call 日本
      - expect: {row: -2, text: "New: Call 日本", cursor: {column: 17, visible: yes}}
      - keys: Enter
      - expect: {text: "Todo: 3 left", highlighted: Call 日本}
      - keys: q
      - expect: {exit: 0}

  - name: Move the selection
    steps:
      - expect: {highlighted: Buy milk}
      - keys: Down
      - expect: {highlighted: Walk the dog}

  - name: Delete the selected item
    steps:
      - expect: Buy milk
      - keys: a T e a Enter d
      - expect: {text: ["Todo: 2 left", Buy milk], absent: Tea}
