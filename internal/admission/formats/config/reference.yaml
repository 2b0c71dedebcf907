# The reference cloud: Table 1 of Feldman et al. (2011), eight nodes at load factor 1.
nodes:
  - name: node
    count: 8
    capacity: {cpu: 32, memory: 64, disk: 29.26}
types:
  - name: B2
    arrivals_per_hour: 24
    mean_lifetime: 1h
    demand: {cpu: 1, memory: 2, disk: 1}
    price_per_hour: 0.085
  - name: S2
    arrivals_per_hour: 3
    mean_lifetime: 8h
    demand: {cpu: 2, memory: 4, disk: 2}
    price_per_hour: 0.17
  - name: G2
    arrivals_per_hour: 2
    mean_lifetime: 8h
    demand: {cpu: 4, memory: 4, disk: 2}
    price_per_hour: 0.68
  - name: B4
    arrivals_per_hour: 2
    mean_lifetime: 2h
    demand: {cpu: 2, memory: 4, disk: 4.86}
    price_per_hour: 0.34
  - name: S4
    arrivals_per_hour: 0.25
    mean_lifetime: 16h
    demand: {cpu: 4, memory: 8, disk: 5.85}
    price_per_hour: 0.68
  - name: G4
    arrivals_per_hour: 0.25
    mean_lifetime: 16h
    demand: {cpu: 8, memory: 16, disk: 5.85}
    price_per_hour: 1.2
  - name: P4
    arrivals_per_hour: 0.0625
    mean_lifetime: 64h
    demand: {cpu: 16, memory: 16, disk: 11.7}
    price_per_hour: 2.4
