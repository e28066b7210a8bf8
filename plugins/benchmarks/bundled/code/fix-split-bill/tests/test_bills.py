from bills import split


def test_no_cent_is_lost():
    assert sorted(split(100, [1, 1, 1])) == [33, 33, 34]


def test_every_share_is_within_a_cent():
    for cents in (0, 1, 5, 101, -1, -100, 10**18 + 1):
        for weights in ([1, 1, 1], [0, 1, 1], [2, 1, 1, 0], [1] * 7, [5, 3, 2]):
            shares, total = split(cents, weights), sum(weights)
            assert sum(shares) == cents
            for share, weight in zip(shares, weights, strict=True):
                assert isinstance(share, int)
                assert abs(share * total - cents * weight) < total
