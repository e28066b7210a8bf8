from app.routes import answer


def test_a_job_is_submitted():
    assert answer("POST", "/jobs", '{"title": "Rota", "printer": "lobby", "pages": 2}', "Bearer ines")[0] == 201
