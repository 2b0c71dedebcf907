# The cluster of `usher backtest example`, with its spot VMs marked, so that the baseline evicts them as a cloud would.
nodes:
  - {name: node, count: 40, capacity: {cpu: 32, memory: 128}}
types:
  - {name: spot-small, evictable: true}
  - {name: spot-medium, evictable: true}
