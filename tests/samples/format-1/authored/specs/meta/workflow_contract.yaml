format: 1
version: "1.1"
compatible: ["1.0"]
categories: {SqlInjection: CRITICAL}
