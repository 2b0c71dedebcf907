# The demo's cloud. On average it is asked for a quarter more than it holds.
nodes:
  - name: node
    count: 40
    capacity: {cpu: 32, memory: 128}
types:
  - {name: spot-small, arrivals_per_hour: 36, mean_lifetime: 3h, demand: {cpu: 2, memory: 4}, price_per_hour: 0.028, evictable: true}
  - {name: spot-medium, arrivals_per_hour: 22, mean_lifetime: 3h, demand: {cpu: 4, memory: 16}, price_per_hour: 0.064, evictable: true}
  - {name: standard-medium, arrivals_per_hour: 16, mean_lifetime: 5h, demand: {cpu: 4, memory: 16}, price_per_hour: 0.18}
  - {name: standard-large, arrivals_per_hour: 9, mean_lifetime: 4h, demand: {cpu: 8, memory: 32}, price_per_hour: 0.36}
  - {name: highmem-large, arrivals_per_hour: 5, mean_lifetime: 3h, demand: {cpu: 8, memory: 64}, price_per_hour: 0.52}
  - {name: premium-xlarge, arrivals_per_hour: 7, mean_lifetime: 3h, demand: {cpu: 16, memory: 64}, price_per_hour: 1.04}
  - {name: batch-xlarge, arrivals_per_hour: 2, mean_lifetime: 2h, demand: {cpu: 16, memory: 32}, price_per_hour: 0.3, patience: 8h}
customers:
  - {name: storefront, share: 4}
  - {name: analytics, share: 2}
  - {name: rendering, share: 2}
  - {name: ci, share: 1}
  - {name: trials, share: 1, limit: {cpu: 96}}
