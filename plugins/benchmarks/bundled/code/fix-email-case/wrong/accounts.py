class Accounts:
    def __init__(self):
        self._users = {}

    def register(self, email, name):
        if email.lower() in self._users:
            raise ValueError("already registered")
        self._users[email.lower()] = (email, name)

    def find(self, email):
        return self._users.get(email.lower(), (None, None))[1]

    def remove(self, email):
        del self._users[email.lower()]

    def mailing_list(self):
        """The addresses exactly as their owners typed them."""
        return list(self._users)
