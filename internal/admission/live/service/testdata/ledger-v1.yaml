nodes:
  - {name: node, count: 2, capacity: {cpu: 8, memory: 16}}
types:
  - {name: cheap, demand: {cpu: 2, memory: 2}, price_per_hour: 1, rejection_penalty: 0.25}
  - {name: dear, demand: {cpu: 4, memory: 4}, price_per_hour: 10}
customers:
  - {name: acme, max_rejected_share: {day: 60%, long_run: 60%}}
