# Two pools, two resources and three types, with lifetimes from 2 to 12 hours.
nodes:
  - name: plain
    count: 2
    capacity: {cpu: 8, memory: 16}
  - name: roomy
    count: 1
    capacity: {cpu: 8, memory: 32}
types:
  - name: batch
    arrivals_per_hour: 4
    mean_lifetime: 2h
    demand: {cpu: 2, memory: 2}
    price_per_hour: 0.12
  - name: web
    arrivals_per_hour: 0.75
    mean_lifetime: 6h
    demand: {cpu: 2, memory: 4}
    price_per_hour: 0.3
  - name: database
    arrivals_per_hour: 0.25
    mean_lifetime: 12h
    demand: {cpu: 4, memory: 12}
    price_per_hour: 0.9
