class Accounts:
    def __init__(self):
        self._users = {}

    def register(self, email, name):
        if email in self._users:
            raise ValueError("already registered")
        self._users[email] = name

    def find(self, email):
        return self._users.get(email)

    def remove(self, email):
        del self._users[email]

    def mailing_list(self):
        """The addresses exactly as their owners typed them."""
        return list(self._users)
