input()
heights = list(map(int, input().split()))
taller = []
for i, height in enumerate(heights):
    j = i - 1
    while j >= 0 and heights[j] <= height:
        j = taller[j]
    taller.append(j)
print(taller.count(-1), sum(i - j for i, j in enumerate(taller) if j >= 0))
