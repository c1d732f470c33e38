commands: {test: "! grep -rn BAD src"}
