# A scenario for usher: a cluster, and the demand on it. Change the figures to yours, then:
#   usher backtest TRACE --cluster THIS_FILE
#   usher simulate THIS_FILE

# Pools of identical nodes. These are called host-0 to host-11.
nodes:
  - name: host
    count: 12
    # Of one node. Resource names are your own. memory and disk are in GiB, or take
    # a suffix such as 512Mi; 500m of cpu is half a core.
    capacity: {cpu: 32, memory: 128}

  # - name: gpu-host
  #   count: 2
  #   capacity: {cpu: 64, memory: 512, gpu: 8}
  #   devices: [gpu]            # 8 separate devices, not one sum
  #   labels: {model: A100}     # for selectors

# headroom_nodes: 1             # keep room for the loss of this many nodes

# Terms for single customers, which a type or a trace names.
# customers:
  # - name: acme
  #   max_rejected_share: 1%    # a promise; or per day, week, month or year: {day: 20%, year: 5%}
  #   rejection_penalty: 2      # what each rejection costs; a type may have one too
  #   priority: 3               # multiplies the price of requests that have none; likewise
  #   share: 2                  # its weight in the queue, against 1 for each other customer
  #   quota: {cpu: 128}         # what it may run at once

# maintenance: [{from: 2027-03-01 08:00, to: 2027-03-01 18:00, nodes: [host-0]}]   # in UTC

# Kinds of request, for simulate and train. Delete these for a backtest or serve: their
# prices apply to any request of the same type name. There a type may give only a name and a price.
types:
  - name: spot
    arrivals_per_hour: 40
    mean_lifetime: 2h           # seconds, or a duration such as 90m or 2d
    demand: {cpu: 2, memory: 8}
    price_per_hour: 0.03        # if left out, the largest share of a node
    # max_rejected_share: 0.5   # a promise: refuse at most half of these
    # mean_batch_size: 4        # they come in batches; the rate above still counts requests
    # patience: 30m             # wait this long for room, or forever

  - name: standard
    arrivals_per_hour: 8
    mean_lifetime: 6h
    demand: {cpu: 4, memory: 16}
    price_per_hour: 0.19
    # lifetime_distribution: lognormal   # or exponential (the default), pareto, fixed
    # lifetime_variation: 2              # for lognormal: standard deviation over mean
    # hourly_factors: [1, 1, 1, 1, 1, 1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3, 2, 2, 1, 1, 1, 1]   # from midnight
    # weekday_factors: [3, 3, 3, 3, 3, 1, 1]   # from Monday; the rate above stays the mean

  - name: large
    arrivals_per_hour: 0.5
    mean_lifetime: 1d
    demand: {cpu: 16, memory: 64}
    price_per_hour: 0.9
    # customer: acme

  # - name: training
  #   arrivals_per_hour: 0.1
  #   mean_lifetime: 12h
  #   demand: {cpu: 8, memory: 64, gpu: 4}
  #   price_per_hour: 12
  #   count: 2                  # copies, all or none; demand and price are per copy
  #   selector: model=A100      # only on nodes with this label
