# Two like nodes, two resources and three types, with lifetimes from 1 to 8 hours.
nodes:
  - name: node
    count: 2
    capacity: {cpu: 8, memory: 32}
types:
  - name: spot
    arrivals_per_hour: 6
    mean_lifetime: 1h
    demand: {cpu: 2, memory: 4}
    price_per_hour: 0.14
  - name: service
    arrivals_per_hour: 1
    mean_lifetime: 4h
    demand: {cpu: 2, memory: 8}
    price_per_hour: 0.5
  - name: cache
    arrivals_per_hour: 0.25
    mean_lifetime: 8h
    demand: {cpu: 2, memory: 12}
    price_per_hour: 0.7
