# Three like nodes, where cheap small requests crowd out dear large ones.
nodes:
  - name: node
    count: 3
    capacity: {cpu: 8}
types:
  - name: small
    arrivals_per_hour: 16
    mean_lifetime: 1h
    demand: {cpu: 1}
    price_per_hour: 0.1
  - name: large
    arrivals_per_hour: 1.25
    mean_lifetime: 4h
    demand: {cpu: 4}
    price_per_hour: 1
