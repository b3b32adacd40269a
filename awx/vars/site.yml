---
# The names of what you have made in AWX yourself.
site_organization: Default
site_project: GPU fleet
site_inventory: GPU fleet
site_execution_environment: GPU fleet

# For every template: the machine credential, and a vault's if you use one.
site_credentials: [GPU fleet SSH]
# For the plan and the rollout: a credential of the type "HTCondor pool token", which the first load makes.
site_pool_credentials: []

site_forks: 50
site_fact_slices: 4
site_time_zone: UTC
