"""The experiments of Heo et al., "IOCost" (ASPLOS 2022), scaled to the lab, under each kind of I/O control."""
