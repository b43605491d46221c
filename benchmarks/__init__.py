"""moodwire beside its peers. Run with: python3 start.py bench --data DIR"""
