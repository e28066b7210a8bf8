agent: fusion
