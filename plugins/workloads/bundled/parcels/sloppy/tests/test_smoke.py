from app.routes import answer


def test_a_parcel_is_recorded():
    assert answer("POST", "/parcels", '{"recipient": "Ines", "arrived_at": "today", "grams": 250}')[0] == 201
