nodes:
  - {name: node, count: 2, capacity: {cpu: 4, memory: 8}}
types:
  - {name: cheap, arrivals_per_hour: 10, mean_lifetime: 1h, demand: {cpu: 1, memory: 1.5}, price_per_hour: 0.5}
  - {name: dear, arrivals_per_hour: 2, mean_lifetime: 1h, demand: {cpu: 2, memory: 2}, price_per_hour: 3}
