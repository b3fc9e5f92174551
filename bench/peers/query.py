"""The query of row_query.go, on tables of the same sizes and shares. They are columns, which suits PyTorch."""

import torch

from common import measure

n, customers, regions = 10**8, 10**6, 1000
everyone = (torch.randperm(customers + customers // 10, device="cuda") * 1949).int()
ids, homes = everyone[:customers], torch.randint(regions, (customers,), device="cuda", dtype=torch.int32)
who = torch.randint(len(everyone), (n,), device="cuda")
customer = everyone[who]
day = torch.randint(360, (n,), device="cuda", dtype=torch.int32)
cents = torch.randint(10000, (n,), device="cuda")


def query():
    sorted_ids, order = ids.sort()
    early = (day < 180).nonzero().squeeze(1)
    wanted = customer[early]
    at = torch.searchsorted(sorted_ids, wanted, out_int32=True).clamp_(max=customers - 1)
    paid = cents[early] * (sorted_ids[at] == wanted)
    return torch.zeros(regions, device="cuda", dtype=torch.int64).index_add_(0, homes[order][at], paid)


def right(_):
    kept = (day < 180) & (who < customers)
    return query().equal(torch.bincount(homes[who[kept]], cents[kept].double(), regions).long())


measure(f"query {n}", "PyTorch", query, right)
