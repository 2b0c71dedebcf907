nodes:
  - {name: node, count: 2, capacity: {cpu: 8, memory: 16}, labels: {zone: a}}
  - {name: gpu, count: 1, capacity: {cpu: 8, memory: 16, gpu: 2}, devices: [gpu], labels: {zone: b}}
types:
  - {name: cheap, arrivals_per_hour: 30, mean_lifetime: 1h, demand: {cpu: 2, memory: 2}, price_per_hour: 1}
  - {name: dear, arrivals_per_hour: 4, mean_lifetime: 1h, demand: {cpu: 4, memory: 4}, price_per_hour: 20, max_rejected_share: 0.3}
customers:
  - {name: acme, max_rejected_share: 0.5}
