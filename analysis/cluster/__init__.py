"""How a correlator would run on a cluster, modelled from the times of one node."""
