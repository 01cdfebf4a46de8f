defaults: false
alpha: {low: 0, high: 1}
beta: {low: 0, high: 1}
